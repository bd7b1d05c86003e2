import { z } from "zod";
import { THINKING_LEVELS, VARIANTS } from "./choices.js";

export const thinkingLevelSchema = z.enum(THINKING_LEVELS).meta({
  title: "Thinking level",
  description:
    "How much a run thinks before it acts. `off` writes no plan, `min` a sentence or two, `low` a short paragraph and `med` a full plan. `high` also has a second model critique that plan.",
});
export type ThinkingLevel = z.infer<typeof thinkingLevelSchema>;

export const variantSchema = z.enum(VARIANTS).meta({
  title: "Variant",
  description:
    "A way to run a workflow. `single-shot` is one call with no loop. A level alone is the loop with dense thought, and `-sparse` gives it sparse thought.",
});
export type Variant = z.infer<typeof variantSchema>;

interface Effort {
  mode?: "loop" | "single_shot";
  thinking_level: ThinkingLevel;
  thought_mode: "dense" | "sparse";
}

export function effortOf(variant: Variant): Required<Effort> {
  if (variant === "single-shot") return { mode: "single_shot", thinking_level: "off", thought_mode: "dense" };
  const [level, sparse] = variant.split("-");
  return { mode: "loop", thinking_level: level as ThinkingLevel, thought_mode: sparse ? "sparse" : "dense" };
}

export function variantOf({ mode, thinking_level, thought_mode }: Effort): Variant {
  if (mode === "single_shot") return "single-shot";
  return thought_mode === "sparse" && thinking_level !== "off" ? `${thinking_level}-sparse` : thinking_level;
}

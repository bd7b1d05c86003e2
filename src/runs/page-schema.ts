// The fields that every list has.

import { z } from "zod";

export const nextSchema = z
  .string()
  .optional()
  .describe("Pass this as `cursor` to get the next page. The last page has none.");

export const unreadableSchema = z
  .array(z.string())
  .optional()
  .describe("What was left out or cannot go on because its stored data is damaged, and why.");

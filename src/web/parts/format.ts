export function dollars(amount: number | null): string {
  return amount === null ? "unknown" : `$${amount.toFixed(amount > 0 && amount < 0.1 ? 4 : 2)}`;
}

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(1)} s`;
  const minutes = Math.floor(ms / 60_000);
  return minutes < 60
    ? `${minutes} min ${Math.floor((ms % 60_000) / 1000)} s`
    : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const CLOCK = new Intl.DateTimeFormat(undefined, {
  month: "short",
  day: "numeric",
  hour: "numeric",
  minute: "2-digit",
});

export const compact = (count: number): string => COMPACT.format(count);
export const moment = (time: string): string => CLOCK.format(new Date(time));
export const words = (name: string): string => name.replaceAll("_", " ");
export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;

export function repoName(repo: string): string {
  return (
    repo
      .replace(/(\.git)?\/*$/, "")
      .split(/[/:]/)
      .at(-1) || repo
  );
}

export function fileSize(bytes: number): string {
  if (bytes < 1024) return counted(bytes, "byte");
  const [amount, unit] = bytes < 1024 ** 2 ? [bytes / 1024, "KiB"] : [bytes / 1024 ** 2, "MiB"];
  return `${Number(amount.toFixed(1))} ${unit}`;
}

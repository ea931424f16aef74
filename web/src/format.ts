export function percent(value: number, digits = 1): string {
  return `${value.toFixed(digits)}%`;
}

export function count(amount: number, noun: string): string {
  const rounded = Math.round(amount);
  return `${rounded.toLocaleString("en")} ${noun}${rounded === 1 ? "" : "s"}`;
}

export function decimal(value: number): string {
  return value.toLocaleString("en", { maximumFractionDigits: 1 });
}

export function duration(seconds: number): string {
  if (seconds < 120) return `${Math.round(seconds)} s`;
  if (seconds < 7200) return `${decimal(seconds / 60)} min`;
  return seconds < 172_800 ? `${decimal(seconds / 3600)} h` : `${decimal(seconds / 86_400)} d`;
}

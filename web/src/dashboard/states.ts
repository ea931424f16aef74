/**
 * The states of a part of a GPU. Each key names a colour in the style sheet, and each value is a
 * label.
 */
export const states = {
  allocated: "Allocated",
  reserved: "Reserved",
  usable: "Free",
  too_small: "Unusable: too small",
  stranded: "Unusable: no CPU or memory",
  wrong_model: "Unusable: no pod accepts it",
  out_of_service: "Out of service",
} as const;

export type State = keyof typeof states;

export const stateNames = Object.keys(states) as State[];

export function gpus(amount: number): string {
  return amount.toLocaleString("en", { maximumFractionDigits: amount < 100 ? 2 : 0 });
}

// The JSON that src/sim/report/json.cpp writes into the page. Figures are percentages.

export interface Spread {
  mean: number;
  deviation: number;
}

export type Cause = "too_small" | "stranded" | "wrong_model";
export type Figure = `${"load" | "allocated" | Cause}_percent`;

export interface PicturedNode {
  name: string;
  cpu_milli: number;
  memory_mib: number;
  gpus: { index: number; model: string; healthy: boolean }[];
}

/** `causes` has one letter per GPU: the first letter of its Cause, or "u" if it is usable. */
export type NodeAtEnd = [freeCpuMilli: number, freeMib: number, freeGpu: number[], causes: string];

export interface Summary {
  workload: string;
  policy: string;
  runs: number;
  allocated_at_100_percent: Spread | null;
  allocated_percent: Spread;
  first_refusal_load_percent: Spread | null;
  end: Record<Figure, number>;
  curve: Record<Figure, number[]>;
  refused_percent_by_size: Record<string, number | null>;
  picture: { seed: string; nodes: NodeAtEnd[] };
}

export interface Ceilings {
  oracle_percent: number;
  in_order_percent: number;
}

export interface Report {
  nodes: number;
  gpus: number;
  shuffle: boolean;
  shard: { index: number; count: number };
  ceilings: { workload: string; at_100: Ceilings | null; end: Ceilings }[];
  summaries: Summary[];
  pictured_nodes: PicturedNode[];
}

export const causes: { key: Cause; label: string; meaning: string }[] = [
  {
    key: "too_small",
    label: "Too small",
    meaning: "The free part of the GPU is less than the share, or the node has too few idle GPUs.",
  },
  {
    key: "stranded",
    label: "Stranded by CPU or memory",
    meaning: "The GPU has room, but its node lacks the CPU or memory to go with it.",
  },
  {
    key: "wrong_model",
    label: "Wrong model",
    meaning: "The pod does not accept the GPU's model, or does not tolerate its node.",
  },
];

// Colours for figures. Both scales stay readable with any common colour blindness.
import { MEDIAN, amount, metres } from "./figures.js";

const WORST_TO_BEST = ["#fde725", "#5ec962", "#21918c", "#3b528b", "#440154"]; // viridis
const WORSE_TO_BETTER = ["#b35806", "#f1a340", "#f7f7f7", "#998ec3", "#542788"]; // ColorBrewer's PuOr

function stepped(colours, edges, labels) {
  return {
    colourOf: (value) => colours[edges.filter((edge) => value >= edge).length],
    classes: colours.map((colour, at) => ({ colour, label: labels[at] })),
  };
}

/** `values` are those to be drawn. Shares that are all low get a shorter scale. */
export function scaleFor(metric, values, isChange) {
  const reach = Math.max(0, ...values.map(Math.abs));
  if (isChange) {
    const [small, large] = metric === MEDIAN ? [10, 500] : reach > 25 ? [5, 25] : [1, 5];
    const signed = (size) => amount(metric, size, { isChange });
    const labels = [`${signed(-large)} or less`, `${signed(-large)} to ${signed(-small)}`, "About the same",
      `${signed(small)} to ${signed(large)}`, `${signed(large)} or more`];
    const colours = metric === MEDIAN ? WORSE_TO_BETTER.toReversed() : WORSE_TO_BETTER;
    return stepped(colours, [-large + 1e-9, -small + 1e-9, small, large], labels);
  }
  if (metric === MEDIAN) {
    const edges = [10, 100, 500, 1000];
    const labels = [...edges.map((edge) => `Under ${metres(edge)}`), "1 km or more"];
    return stepped(WORST_TO_BEST.toReversed(), edges, labels);
  }
  const step = [1, 2, 5, 10, 20].find((size) => 5 * size >= reach);
  const labels = [0, 1, 2, 3, 4].map((at) => `${at * step} to ${(at + 1) * step}%`);
  return stepped(WORST_TO_BEST, [1, 2, 3, 4].map((at) => at * step), labels);
}

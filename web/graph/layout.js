// Computes the graph's node positions. Facts are listed in columns under the session that created them,
// or else under their topic, so that labels never overlap.

/**
 * @typedef {object} FactNode
 * @property {string} id
 * @property {string} title
 * @property {string} text
 * @property {string} topic
 * @property {boolean} pinned
 * @property {boolean} stale
 * @property {boolean} history
 * @property {import("../types.js").UsageCounts} counts
 * @property {string[]} footnotes
 */

/** @typedef {{id: string, text: string, footnotes: string[]}} SessionNode */
/** @typedef {{from: string, to: string, kind: "supersedes" | "ruling" | "session"}} Edge */
/** @typedef {{facts: FactNode[], sessions: SessionNode[], edges: Edge[], leftOut: number}} Graph */
/** @typedef {{x: number, y: number}} Point */

export const NODE_SIZE = { width: 280, height: 32 };
const INDENT = 20;
const ROW_HEIGHT = 40;
const COLUMN_WIDTH = NODE_SIZE.width + INDENT + 72;
const MARGIN = 24;
const MIN_ROWS = 10;
// The whole graph gets roughly the proportions of a screen.
const ASPECT_RATIO = 1.6;

/** @param {Graph} graph */
export function computeLayout({ facts, edges }) {
  const sessionOf = new Map(
    edges.filter((edge) => edge.kind === "session").map((edge) => [edge.from, edge.to]),
  );
  /** @type {Map<string, string[]>} */
  const groups = new Map();
  for (const { id, topic } of facts) {
    const heading = sessionOf.get(id) ?? `doc:${topic}`;
    if (!groups.has(heading)) groups.set(heading, []);
    groups.get(heading)?.push(id);
  }
  const totalRows = facts.length + 2 * groups.size;
  const idealRows = Math.sqrt((totalRows * COLUMN_WIDTH) / ROW_HEIGHT / ASPECT_RATIO);
  const maxRows = Math.max(MIN_ROWS, Math.ceil(idealRows));

  /** @type {Map<string, Point>} Nodes are inserted in reading order, which becomes their DOM order. */
  const positions = new Map();
  let [column, row, rowCount] = [0, 0, 0];
  const addNode = (/** @type {string} */ id, /** @type {number} */ indent) => {
    positions.set(id, { x: MARGIN + column * COLUMN_WIDTH + indent, y: MARGIN + row * ROW_HEIGHT });
    rowCount = Math.max(rowCount, ++row);
  };
  for (const [heading, members] of groups) {
    if (row > 0 && row + Math.min(members.length, 3) >= maxRows) [column, row] = [column + 1, 0];
    addNode(heading, 0);
    const top = row;
    for (const [index, id] of members.entries()) {
      if (row > maxRows && index < members.length - 1) [column, row] = [column + 1, Math.min(top, 1)];
      addNode(id, INDENT);
    }
    row += 0.6;
  }
  return {
    positions,
    width: 2 * MARGIN + (column + 1) * COLUMN_WIDTH,
    height: 2 * MARGIN + rowCount * ROW_HEIGHT,
  };
}

/**
 * Returns an SVG path. Session edges use right angles, like a file tree, and other edges curve to the right.
 * @param {Edge["kind"]} kind
 * @param {Point} from
 * @param {Point} to
 */
export function edgePath(kind, from, to) {
  const [fromY, toY] = [from.y + NODE_SIZE.height / 2, to.y + NODE_SIZE.height / 2];
  if (kind === "session") {
    const trunk = from.x - INDENT / 2;
    if (from.x - to.x === INDENT) return `M${from.x} ${fromY}H${trunk}V${to.y + NODE_SIZE.height}`;
    return `M${from.x} ${fromY}H${trunk}V${MARGIN / 2}H${to.x + COLUMN_WIDTH - INDENT}V${toY}H${to.x + NODE_SIZE.width}`;
  }
  const [fromX, toX] = [from.x + NODE_SIZE.width, to.x + NODE_SIZE.width];
  const bulge = Math.min(80, 28 + Math.abs(fromY - toY) / 6);
  return `M${fromX} ${fromY}C${fromX + bulge} ${fromY} ${toX + bulge} ${toY} ${toX + 2} ${toY}`;
}

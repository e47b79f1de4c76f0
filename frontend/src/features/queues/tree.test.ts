import { expect, test } from "vitest";

import { quota } from "./testing";
import { arrange, matching, totals, type TreeRow, withoutCollapsed } from "./tree";

/** "a b<a" is the queue a and its child b. */
const queues = (text: string) =>
  text.split(" ").map((word) => {
    const [id = "", parent = null] = word.split("<");
    return quota(id, { parent });
  });

const outline = (rows: TreeRow[]) => rows.map((row) => "-".repeat(row.depth) + row.quota.id).join(" ");

test.each([
  ["parents come before their children", "x<a b<root a<root root", "root -a --x -b"],
  ["numbers sort by value", "q10 q9", "q9 q10"],
  ["a queue whose parent is missing starts a tree", "root a<gone b<a", "a -b root"],
  ["a cycle is shown once", "root a<b b<a", "root a -b"],
  ["a queue that is its own parent is shown once", "a<a", "a"],
])("%s", (_, given, expected) => {
  expect(outline(arrange(queues(given)))).toBe(expected);
});

const TREE = arrange(queues("root lab<root nlp<lab vision<lab big<vision prod<root web<prod"));

test.each([
  [[], "root -lab --nlp --vision ---big -prod --web"],
  [["lab"], "root -lab -prod --web"],
  [["lab", "vision"], "root -lab -prod --web"],
  [["vision", "prod"], "root -lab --nlp --vision -prod"],
])("collapsing %j", (collapsed, expected) => {
  expect(outline(withoutCollapsed(TREE, new Set(collapsed)))).toBe(expected);
});

test.each([
  ["", "root -lab --nlp --vision ---big -prod --web"],
  [" BIG ", "root -lab --vision ---big"],
  ["p", "root -lab --nlp -prod"],
  ["web", "root -prod --web"],
  ["none", ""],
])("searching for %j keeps the matches and their ancestors", (search, expected) => {
  expect(outline(matching(TREE, search))).toBe(expected);
});

test("totals count each subtree once", () => {
  const quotas = [
    quota("a", { allocated: { cpu: 3 }, requested: { cpu: 5 } }),
    quota("b", { parent: "a", allocated: { cpu: 3 }, requested: { cpu: 5 } }),
    quota("c", { allocated: { cpu: 1 } }),
  ];
  expect(totals(quotas)).toEqual({ allocated: { cpu: 4 }, requested: { cpu: 5 } });
});

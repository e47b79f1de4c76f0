import js from "@eslint/js";
import reactHooks from "eslint-plugin-react-hooks";
import typescript from "typescript-eslint";

// A layer may import only those after it. Features meet in `app`, never in each other.
const LAYERS = ["app", "features", "components", "api", "lib"];

const importDirection = LAYERS.map((layer, index) => ({
  files: [`src/${layer}/**`],
  rules: {
    "no-restricted-imports": [
      "error",
      {
        patterns: [
          {
            regex: "(^|/)\\.\\.(/|$)",
            message: "Leave a folder through @/, so that the direction is checked.",
          },
          {
            regex: `^@/(${LAYERS.slice(0, index + 1).join("|")})/`,
            message: `Imports point one way: ${LAYERS.join(" → ")}. Use ./ within a folder.`,
          },
        ],
      },
    ],
  },
}));

export default typescript.config(
  { ignores: ["dist", "src/api/schema.ts"] },
  js.configs.recommended,
  typescript.configs.strict,
  reactHooks.configs.flat.recommended,
  importDirection,
  {
    rules: {
      // It warns on behalf of the React Compiler, which the build does not use.
      "react-hooks/incompatible-library": "off",
      "no-restricted-syntax": [
        "error",
        { selector: "JSXAttribute[name.name='dangerouslySetInnerHTML']", message: "Users' text stays text." },
      ],
    },
  },
);

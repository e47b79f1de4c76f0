import { readFileSync, writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";

import react from "@vitejs/plugin-react";
import { defineConfig, type Plugin, type Rolldown } from "vite";

const HEAVY = /node_modules.(echarts|@codemirror|yaml)\b/;

/** Whether loading a module loads a library that only some pages need. */
function isHeavy(id: string, modules: Rolldown.ChunkingContext) {
  const reached = new Set([id]);
  for (const each of reached) {
    if (HEAVY.test(each)) return true;
    modules.getModuleInfo(each)?.importedIds.forEach((imported) => reached.add(imported));
  }
  return false;
}

/** WhiteNoise sends a file's .gz to each browser that takes it. */
const compressed: Plugin = {
  name: "compressed",
  writeBundle({ dir }, bundle) {
    for (const name of Object.keys(bundle).filter((each) => /\.(js|css)$/.test(each))) {
      writeFileSync(`${dir}/${name}.gz`, gzipSync(readFileSync(`${dir}/${name}`)));
    }
  },
};

export default defineConfig({
  base: "/static/",
  plugins: [react(), compressed],
  resolve: { tsconfigPaths: true },
  build: {
    // Django renders the page, and finds the entry's hashed names in .vite/manifest.json.
    manifest: true,
    rolldownOptions: {
      input: "src/main.tsx",
      output: {
        // Left alone, each part that two pages share is a file, and a page waits for fifty of them.
        codeSplitting: {
          groups: [
            {
              debugName: "app",
              name: (id, modules) => (id.includes("/frontend/src/") && !isHeavy(id, modules) ? "app" : null),
            },
          ],
        },
        // Fonts keep their names, so that public/auth.css can share them.
        assetFileNames: ({ names }) =>
          names[0]?.endsWith(".woff2") ? "fonts/[name][extname]" : "assets/[name]-[hash][extname]",
      },
    },
    assetsInlineLimit: 0,
    chunkSizeWarningLimit: 1300,
  },
});

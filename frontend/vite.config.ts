import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

export default defineConfig({
  base: "/static/",
  plugins: [react()],
  resolve: { tsconfigPaths: true },
  build: {
    // Django renders the page, and finds the entry's hashed names in .vite/manifest.json.
    manifest: true,
    rolldownOptions: {
      input: "src/main.tsx",
      output: {
        // Fonts keep their names, so that public/auth.css can share them.
        assetFileNames: ({ names }) =>
          names[0]?.endsWith(".woff2") ? "fonts/[name][extname]" : "assets/[name]-[hash][extname]",
      },
    },
    assetsInlineLimit: 0,
    chunkSizeWarningLimit: 800,
  },
});

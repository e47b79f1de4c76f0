import { percent } from "@/lib/resources";

import classes from "./Meter.module.css";

/** A picture of figures that stand beside it as text. */
export function Meter({ value, max }: { value: number; max: number }) {
  return (
    <div className={classes.meter} aria-hidden>
      <div style={{ width: `${percent(value, max)}%` }} />
    </div>
  );
}

import { Title } from "@mantine/core";
import { type ReactNode, useId } from "react";

import classes from "./Panel.module.css";

interface Props {
  title: string;
  hint?: string;
  actions?: ReactNode;
  footer?: ReactNode;
  children: ReactNode;
}

export function Panel({ title, hint, actions, footer, children }: Props) {
  const id = useId();
  return (
    <section className={classes.panel} aria-labelledby={id}>
      <div className={classes.header}>
        <div>
          <Title order={2} id={id}>
            {title}
          </Title>
          {hint && <div className={classes.hint}>{hint}</div>}
        </div>
        {actions}
      </div>
      {children}
      {footer && <div className={classes.footer}>{footer}</div>}
    </section>
  );
}

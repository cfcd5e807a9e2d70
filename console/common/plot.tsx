import { plot, type PlotOptions } from '@observablehq/plot';
import type { VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';

interface PlotProps {
  readonly label: string;
  /** Called again when the width changes, or when it is itself a new function. */
  options(width: number): PlotOptions;
}

export function Plot({ label, options }: PlotProps): VNode {
  const host = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const element = host.current;
    if (!element) return;
    let drawnWidth = 0;
    const observer = new ResizeObserver(() => {
      const width = element.clientWidth;
      if (width === 0 || width === drawnWidth) return;
      drawnWidth = width;
      const figure = plot({ width, ...options(width) });
      // The page's policy forbids inline styles. The style sheet has the same rules.
      figure.querySelector('style')?.remove();
      // The host's label stands for it. Plot's own labels name its marks, as "bar" or "tip".
      figure.ariaHidden = 'true';
      element.replaceChildren(figure);
    });
    observer.observe(element);
    return () => observer.disconnect();
  }, [options]);
  return <div ref={host} class="plot" role="img" aria-label={label} />;
}

// Scrolls the page's largest scrolling part to `top`, and gives the ways that it can still go.
(top) => {
  const spare = (part) => part.scrollHeight - part.clientHeight;
  const scrolls = (part) => spare(part) > 20 && /auto|scroll/.test(getComputedStyle(part).overflowY);
  const size = (part) => part.clientWidth * part.clientHeight;
  const page = document.scrollingElement ?? document.documentElement;
  const panes = spare(page) > 20 ? [] : everyElement().filter(scrolls);
  const part = panes.sort((a, b) => size(b) - size(a))[0] ?? page;
  if (top !== null) part.scrollTo({ top, behavior: "instant" });
  const open = { up: part.scrollTop > 20, down: spare(part) - part.scrollTop > 20 };
  return Object.keys(open).filter((way) => open[way]);
};

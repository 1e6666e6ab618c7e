// Where a frame leads: its links, hidden ones too, and the controls that only a click can follow.
({ elements }) => {
  const OPENER = "summary, [role=tab]:not([aria-selected=true]), [aria-expanded=false], \
    [aria-haspopup]:not([aria-haspopup=false], [aria-expanded=true]), \
    [data-toggle]:is([data-toggle=dropdown], [data-toggle=tab], [data-toggle=collapse]), \
    [data-bs-toggle]:is([data-bs-toggle=dropdown], [data-bs-toggle=tab], [data-bs-toggle=collapse])";
  const ROUTE = "[role=link]:not([href]), :is(nav, [role=navigation]) :is(a:not([href]), a[href='#'])";
  const ACTS = "[download], [data-method], [data-turbo-method], [data-confirm], [data-turbo-confirm], \
    [onclick*=confirm i]";
  const submits = (element) => element.form && ["submit", "image", "reset"].includes(element.type);
  const kindOf = (element) => {
    if (submits(element) || element.matches(ACTS)) return null;
    if (element.matches(OPENER)) return "opener";
    return element.matches(ROUTE) ? "route" : element.matches("a[href]") ? "link" : null;
  };
  // A link that is only an icon says what it does in its class names.
  const wordsOf = (link) => {
    const parts = [link, ...link.querySelectorAll("*")];
    const classes = /\p{L}{2}/u.test(link.textContent) ? [] : parts.map((each) => each.getAttribute("class"));
    const names = parts.flatMap((each) => [each.ariaLabel, each.title, each.alt]);
    return plain([link.textContent, ...names, ...classes].join(" "));
  };
  const links = everyElement()
    .filter((each) => each.matches("a[href], area[href]") && typeof each.href === "string")
    .map((link) => ({
      url: link.href,
      name: plain(link.ariaLabel || link.innerText),
      words: wordsOf(link),
      acts: link.matches(ACTS),
      sends: link.matches("[data-method], [data-turbo-method]"),
    }));
  return { links, kinds: elements.map(kindOf) };
};

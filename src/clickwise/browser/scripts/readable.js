// All the text that someone could read by scrolling, but for what has been typed into fields.
() => {
  const isClippedAway = (node, box) => {
    let hasEscaped = false; // from the ancestors that do not position it
    for (const part of upFrom(isText(node) ? parentOf(node) : node)) {
      if (part.matches("html, body")) break;
      const { overflow, position, display } = getComputedStyle(part);
      hasEscaped &&= position === "static";
      if (!hasEscaped && !["inline", "contents"].includes(display) && overflow !== "visible") {
        const [width, height] = sides(cut(box, boxesOf(part)[0] ?? [0, 0, 0, 0]));
        if (/auto|scroll/.test(overflow)) return !boxesOf(part).length;
        if (width < 2 || height < 2) return true;
      }
      if (position === "fixed") return !touches(box, WINDOW);
      hasEscaped ||= position === "absolute";
    }
    return box[2] + scrollX < 0 || box[3] + scrollY < 0;
  };
  const isSeen = (node) => isShown(node) && boxesOf(node).some((box) => !isClippedAway(node, box));
  const textOf = (node) => {
    if (isText(node)) return !node.data.trim() || isSeen(node) ? node.data : "";
    if (!isElement(node) || node.matches("script, style, textarea")) return "";
    if (node.matches("select:not([multiple]), input:is([type=submit], [type=button])")) {
      return isSeen(node) ? ` ${node.selectedOptions?.[0]?.label ?? node.value} ` : "";
    }
    const { display } = getComputedStyle(node);
    if (display === "none") return "";
    const text = [...childrenOf(node)].map(textOf).join("");
    return ["inline", "contents"].includes(display) && !node.matches("br") ? text : ` ${text} `;
  };
  return plain(textOf(document.documentElement));
};

// The controls that a click can reach inside `area`, and their labels, with boxes in CSS pixels.
({ roles, area }) => {
  const visibleBox = (element, rects = element.getClientRects()) => {
    if (rects.length !== 1) return null; // not drawn, or wrapped so that no one box is right
    const { left, top, right, bottom } = rects[0];
    const box = [
      Math.max(left, area[0]),
      Math.max(top, area[1]),
      Math.min(right, area[2]),
      Math.min(bottom, area[3]),
    ];
    if (box[2] - box[0] < 0.75 * (right - left) || box[3] - box[1] < 0.75 * (bottom - top)) {
      return null;
    }
    const reached = (across, down) =>
      element.contains(
        document.elementFromPoint(
          box[0] + across * (box[2] - box[0]),
          box[1] + down * (box[3] - box[1]),
        ),
      );
    const uncovered = [0.2, 0.5, 0.8].every((a) => [0.2, 0.5, 0.8].every((d) => reached(a, d)));
    return uncovered ? box : null;
  };

  const plain = (text) => text.replace(/\s+/g, " ").trim();

  // The first text in the nearest ancestor that holds this field and no other control.
  const labelOf = (field) => {
    const alone = (part) => part?.querySelectorAll("input, select, textarea, button").length === 1;
    for (let part = field.parentElement; alone(part); part = part.parentElement) {
      const texts = document.createTreeWalker(part, NodeFilter.SHOW_TEXT);
      while (texts.nextNode()) {
        const text = texts.currentNode;
        if (plain(text.data) && !field.contains(text) && text.parentElement.checkVisibility()) {
          const range = document.createRange();
          range.selectNode(text);
          const box = visibleBox(text.parentElement, range.getClientRects());
          return { role: "label", name: plain(text.data), box };
        }
      }
    }
    return null;
  };

  const describe = (role, element) => {
    const box = visibleBox(element);
    if (!element.matches("input, select, textarea")) {
      const name = plain(element.ariaLabel || element.textContent || element.title);
      return name ? [{ role, name, box }] : [];
    }
    const label = labelOf(element);
    const field = { role, name: plain(element.ariaLabel || ""), label: label?.name, box };
    return label ? [field, label] : [field];
  };

  return Object.entries(roles).flatMap(([role, selector]) =>
    [...document.querySelectorAll(selector)]
      .filter((element) => element.checkVisibility({ visibilityProperty: true, opacityProperty: true }))
      .flatMap((element) => describe(role, element)),
  );
};

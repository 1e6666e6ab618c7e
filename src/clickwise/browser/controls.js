// The named controls that a click can reach inside `area`, with boxes in CSS pixels.
({ roles, area }) => {
  const visibleBox = (element) => {
    const rects = element.getClientRects();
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

  return Object.entries(roles).flatMap(([role, selector]) =>
    [...document.querySelectorAll(selector)]
      .filter((element) => element.checkVisibility({ visibilityProperty: true, opacityProperty: true }))
      .map((element) => ({
        role,
        name: (element.ariaLabel || element.textContent || element.title).replace(/\s+/g, " ").trim(),
        box: visibleBox(element),
      })),
  );
};

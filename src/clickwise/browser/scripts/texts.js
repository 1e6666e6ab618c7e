// What can be read in the window, as [text, box], and what its password fields hold.
() => {
  const [shown, passwords] = [[], []];
  for (const node of downFrom(document)) {
    const isField = isElement(node) && node.matches("input, textarea, select");
    const text = isText(node) ? node.data : isField ? node.value : "";
    if (isField && node.type === "password") passwords.push(text);
    else if (text.trim()) {
      for (const box of boxesOf(node)) if (touches(box, WINDOW)) shown.push([text, box]);
    }
  }
  return { shown, passwords };
};

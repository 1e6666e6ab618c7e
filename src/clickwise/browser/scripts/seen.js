// Whether any of these elements can be seen.
(elements) => [elements].flat().some((each) => isShown(each) && boxesOf(each).length);

"""Reads the HTML pages in a browser."""

NAMES = "tbody td:first-child"


def has_ink(browser, colour):
    """Whether the first chart has a pixel in one of the style sheet's colours."""
    return browser.evaluate(
        """
        const want = getComputedStyle(document.body).getPropertyValue(arguments[0]).trim();
        const canvas = document.querySelector("dialog canvas");
        // From a copy, since Chromium warns if one canvas is read again and again.
        const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
        copy.drawImage(canvas, 0, 0);
        const { data } = copy.getImageData(0, 0, canvas.width, canvas.height);
        const [r, g, b] = [1, 3, 5].map((i) => parseInt(want.slice(i, i + 2), 16));
        return data.some((v, i) => i % 4 == 0 && v == r && data[i + 1] == g && data[i + 2] == b);
        """,
        colour,
    )

"""A page as a reader meets it."""

import base64
from html.parser import HTMLParser
from xml.etree import ElementTree


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.headings, self.links, self._words = [], [], [], []
        self.feed(html)
        self.text = " ".join("".join(self._words).split())
        self.opening = self.text.partition("The site and the plume")[0]

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]
        self._words.append("" if tag in ("b", "bdi") else " ")

    def handle_data(self, data):
        if self.tags and self.tags[-1] != "style":
            self._words.append(data)
        if self.tags[-1:] == ["h2"] and data.strip():
            self.headings.append(data)

    @property
    def figures(self):
        """The texts in each picture."""
        pictures = (link.partition(";base64,")[2] for link in self.links)
        trees = (ElementTree.fromstring(base64.b64decode(each)) for each in pictures if each)
        return [[text.text for text in tree.findall(".//{*}text")] for tree in trees]

"""A parser for the HTML report of `wtumi data inspect`."""

import base64
import io
from html.parser import HTMLParser

import numpy as np
from PIL import Image


class ReportParser(HTMLParser):
    """Collects a page's start tags with their attributes in `elements`, and its text nodes in `texts`."""

    def __init__(self, html):
        super().__init__()
        self.elements = []
        self.texts = []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.texts.append(data)

    def find_elements(self, tag, attribute, value):
        """Return the attributes of each element with `tag` whose `attribute` equals `value`."""
        return [attributes for name, attributes in self.elements if name == tag and attributes.get(attribute) == value]

    def get_brightness_images(self, pad):
        """Return the sum of the color channels of each image of `pad`."""
        files = [base64.b64decode(image["src"].split(",")[1]) for image in self.find_elements("img", "alt", pad)]
        return [np.asarray(Image.open(io.BytesIO(file)).convert("RGB")).sum(axis=2) for file in files]

    def get_curve_points(self, side):
        """Return the (n, 2) pixel coordinates of the first force curve of `side`."""
        points = self.find_elements("polyline", "class", side)[0]["points"]
        return np.array([point.split(",") for point in points.split()], float)

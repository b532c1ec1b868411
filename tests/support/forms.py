"""Reading a page's forms and submitting them, as a browser would."""

from html.parser import HTMLParser

HTMX = {"HX-Request": "true"}


class DrawnForm:
    def __init__(self, attributes):
        self.identity = attributes.get("data-form", "")
        self.name = self.identity.partition("-")[0]
        self.url = attributes.get("action")
        self.values = {}
        self.buttons = {}

    def filled(self, button, typed):
        """What is posted when the button with this label is pressed."""
        return self.values | self.buttons[button] | typed


class FormReader(HTMLParser):
    def __init__(self):
        super().__init__()
        self.forms = []
        self.inside = False
        self.tag = None
        self.attributes = {}

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        if tag == "form":
            self.forms.append(DrawnForm(attributes))
            self.inside = True
        elif tag == "option" and self.inside:
            self.read_option(attributes)
        elif tag == "input" and self.inside:
            self.read_input(attributes)
        elif self.inside and tag != "optgroup":
            self.tag = tag
            self.attributes = attributes

    def read_option(self, option):
        values = self.forms[-1].values
        select = self.attributes["name"]
        if "selected" in option or select not in values:
            values[select] = option["value"]

    def read_input(self, field):
        if field["type"] != "checkbox":
            self.forms[-1].values[field["name"]] = field.get("value", "")
        elif "checked" in field:
            self.forms[-1].values[field["name"]] = "on"

    def handle_data(self, text):
        name = self.attributes.get("name")
        if self.tag == "textarea":
            self.forms[-1].values[name] = text.removeprefix("\n")
        elif self.tag == "button":
            self.forms[-1].buttons[text.strip()] = {name: self.attributes["value"]} if name else {}

    def handle_endtag(self, tag):
        self.tag = None
        if tag == "form":
            self.inside = False


def forms_in(html):
    reader = FormReader()
    reader.feed(html)
    return reader.forms


def form_in(html, name):
    """The first form of the class with this name."""
    return next(form for form in forms_in(html) if form.name == name)

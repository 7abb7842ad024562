// The screens before there is any memory to show.

import { request } from "../core/api.js";
import { h } from "../core/dom.js";
import { go, refresh, spaceHref } from "../core/place.js";
import { hasKey, may, signIn } from "../core/session.js";
import { ask, button, field, form } from "../parts/forms.js";
import { warning } from "../parts/states.js";
import { heading } from "../parts/text.js";

export function signInPage() {
  const key = field("API key", "key", { type: "password", required: true, autofocus: true });
  return h(
    "div.narrow",
    heading("Sign in", "The key is kept in this tab only."),
    hasKey() && warning("Your key no longer works. It may have expired, or been revoked."),
    h(
      "div.card",
      form((values) => signIn(values.key).then(refresh), key, h("button.primary", "Sign in")),
    ),
    h("p.soft", "Whoever runs this server makes keys with ", h("code", "hitherto key create"), "."),
  );
}

export function welcome() {
  const ways = [
    h(
      "div.card",
      h("h3", "Look at an example"),
      h("p.soft", "This fills a space with a small story."),
      h("pre", "hitherto demo"),
    ),
    h(
      "div.card",
      h("h3", "Store a first fact"),
      h("p.soft", "The space is made on the way."),
      h("pre", 'hitherto remember "We deploy on Tuesdays." --space notes'),
    ),
  ];
  return h(
    "div.narrow",
    heading("Nothing is remembered yet", "A space is one memory, such as that of an agent or a project."),
    may("admin") ? ways : h("p.card", "This key reaches no space. Ask an admin to make one."),
    h("div.buttons", newSpaceButton(), button("Look again", refresh)),
  );
}

export function newSpaceButton() {
  /** @param {Texts} values */
  async function submit({ space }) {
    await request("POST", "/spaces", { space });
    go(spaceHref(space));
  }

  const open = () => ask({ title: "New space", confirm: "Create", submit }, field("Name", "space", { required: true }));
  return may("admin") && button("New space", open, "primary");
}

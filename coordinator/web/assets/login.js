"use strict";

/** A token in the fragment signs in at once. Any other fragment is the page to go on to. */
function startLogin() {
  const form = /** @type {HTMLFormElement} */ (byId("form"));
  const refused = new URLSearchParams(location.search).get("refused");
  if (refused !== null) {
    byId("refused").textContent = refused === "role"
      ? "That is an agent's token, which may not read. Use a viewer's."
      : "That token is unknown, cut short, expired or revoked.";
  }
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token === null) {
    form.action = "login" + location.hash;
    return;
  }
  history.replaceState(null, "", "login");
  /** @type {HTMLInputElement} */ (byId("token")).value = token;
  form.submit();
}

startLogin();
addEventListener("hashchange", startLogin);

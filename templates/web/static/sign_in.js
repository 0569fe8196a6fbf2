import { request } from "./api.js";
import { byId } from "./dom.js";

async function signIn(token) {
  try {
    await request("api/studio/sign-in", { method: "POST", headers: { Authorization: `Bearer ${token.replace(/[^!-~]/g, "")}` } });
    location.reload();
  } catch (failure) {
    document.querySelector(".trouble").textContent = failure.code === "token_needed" ? "That is not the token." : failure.message;
  }
}

// The link that the server prints carries the token after #, which browsers send to nobody.
function useLink() {
  const token = location.hash.slice(1);
  history.replaceState(null, "", location.pathname + location.search);
  if (token) signIn(token);
}

document.querySelector("form").onsubmit = (event) => {
  event.preventDefault();
  signIn(byId("token").value);
};
addEventListener("hashchange", useLink);
useLink();

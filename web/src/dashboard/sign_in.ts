import { element } from "../dom";
import { useToken } from "./api";

/** Returns the form that asks for a token. It calls `onSubmit` once the token is in use. */
export function signInForm(why: string, onSubmit: () => void): HTMLFormElement {
  const input = element("input");
  input.type = "password";
  input.autocomplete = "off";
  input.pattern = " *[!-~]+ *";
  const form = element(
    "form",
    "",
    element("h1", "", "Sign in"),
    element("p", "lead", `${why} To get a token, run kubectl create token ACCOUNT.`),
    element("label", "", "Token ", input),
    element("button", "", "Sign in"),
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    useToken(input.value);
    onSubmit();
  });
  return form;
}

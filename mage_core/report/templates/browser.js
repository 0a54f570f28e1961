"use strict";
// Text from models and environments only ever becomes text nodes.
const episodes = JSON.parse(document.getElementById("episodes").textContent);
const filters = document.getElementById("filters");
const LISTED = 200;

const won = (attempt) => attempt.result === "success";
const OUTCOMES = {
  "a success": (e) => e.attempts.some(won),
  "no success": (e) => !e.attempts.some(won),
  "got better": (e) => e.attempts.at(-1)?.reward > e.attempts[0]?.reward,
  "got worse": (e) => e.attempts.at(-1)?.reward < e.attempts[0]?.reward,
  "an invalid turn": (e) => e.attempts.some((a) => a.turns.some((turn) => turn.invalid)),
  "broken off": (e) => e.failure,
};

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children.filter((child) => child));
  return made;
}

const signed = (number) => (number > 0 ? "+" : "") + Number(number.toFixed(2));
const tone = (number) => (number > 0 ? "good" : number < 0 ? "bad" : "");
const figure = (name, number) => element("span", tone(number), `${name} ${signed(number)} `);
const folded = (title, text) =>
  text && element("details", "", element("summary", "", title), element("pre", "", text));

function turnOf(turn, trained) {
  const verb = turn.kind === "play" ? "> " : "Reflects: ";
  return element(
    "div",
    `turn ${turn.kind}`,
    turn.seen && element("pre", "seen", turn.seen),
    folded("Whole response", turn.said),
    element("pre", "answer", verb + (turn.answer || "(nothing)")),
    element(
      "small",
      "",
      turn.invalid && element("span", "bad", "invalid "),
      turn.kind === "play" && figure("reward", turn.reward),
      trained && figure("advantage", turn.advantage),
    ),
  );
}

function show(episode, button) {
  document.querySelector("#list [aria-current]")?.removeAttribute("aria-current");
  button?.setAttribute("aria-current", "true");
  const trained = episode?.source.startsWith("training");
  const cards = (episode?.attempts ?? []).map((attempt, number) =>
    element(
      "article",
      "",
      element("h4", tone(attempt.reward), `Attempt ${number + 1}: ${attempt.result}, ${signed(attempt.reward)}`),
      element("small", "", `task ${attempt.task}`),
      folded("Memory", attempt.memory.join("\n\n")),
      ...attempt.turns.map((turn) => turnOf(turn, trained)),
      element("pre", "turn", attempt.last),
    ),
  );
  if (episode?.failure) cards.push(element("pre", "bad", episode.failure));
  document.getElementById("episode").replaceChildren(...cards);
}

function textOf(episode) {
  const texts = (a) => [a.task, a.last, ...a.turns.flatMap((t) => [t.seen, t.said, t.answer])];
  return (episode.text ??= episode.attempts.flatMap(texts).join("\n").toLowerCase());
}

function list() {
  const wanted = Object.fromEntries(new FormData(filters));
  const found = episodes.filter(
    (e) =>
      ["subject", "source", "opponent"].every((key) => !wanted[key] || e[key] === wanted[key]) &&
      (!wanted.outcome || OUTCOMES[wanted.outcome](e)) &&
      (!wanted.text || textOf(e).includes(wanted.text.toLowerCase())),
  );
  const buttons = found.slice(0, LISTED).map((episode) => {
    const rewards = episode.attempts.map((a) => figure("", a.reward));
    const where = element("small", "", `${episode.subject}, ${episode.source}`);
    const button = element("button", "", `${episode.opponent ?? episode.group}:`, ...rewards, where);
    button.addEventListener("click", () => show(episode, button));
    return button;
  });
  document.getElementById("list").replaceChildren(...buttons.map((b) => element("li", "", b)));
  document.getElementById("count").textContent =
    `${found.length} of ${episodes.length} sampled meta-episodes match` +
    (found.length > LISTED ? `, and the first ${LISTED} are listed.` : ".");
  show(found[0], buttons[0]);
}

for (const select of filters.querySelectorAll("select")) {
  const values = select.name === "outcome" ? Object.keys(OUTCOMES) : episodes.map((e) => e[select.name]);
  const options = [...new Set(values)].filter((value) => value).map((value) => new Option(value, value));
  select.append(new Option("any", ""), ...options);
  select.parentElement.hidden = options.length < 2;
}
filters.addEventListener("input", list);
filters.addEventListener("submit", (event) => event.preventDefault());
list();

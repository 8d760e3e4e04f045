// The server reads each time in the posted zone. When the zone changes, this rewrites every stored time
// that the user has not edited, so that it still names the instant in its data-instant attribute.

function formatLocalTime(instant, timeZone) {
  const digits = { month: "2-digit", day: "2-digit", hour: "2-digit", minute: "2-digit" };
  const format = new Intl.DateTimeFormat("en-US", { timeZone, hourCycle: "h23", year: "numeric", ...digits });
  const parts = Object.fromEntries(format.formatToParts(new Date(instant)).map(({ type, value }) => [type, value]));
  return `${parts.year.padStart(4, "0")}-${parts.month}-${parts.day}T${parts.hour}:${parts.minute}`;
}

for (const input of document.querySelectorAll("input[data-instant]")) {
  const zoneSelect = input.form.elements.time_zone;
  input.addEventListener("input", () => {
    delete input.dataset.instant;
    input.setCustomValidity("");
  });
  zoneSelect.addEventListener("change", () => {
    if (!input.dataset.instant) return;
    try {
      input.value = formatLocalTime(input.dataset.instant, zoneSelect.value);
      input.setCustomValidity("");
    } catch {
      input.setCustomValidity(`This browser cannot convert times to ${zoneSelect.value}: type the time in that zone.`);
    }
  });
}

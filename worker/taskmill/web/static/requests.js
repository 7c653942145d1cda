// Ask the dashboard, and say in words why it didn't answer.

const PATIENCE_MS = 10_000;

export class Problem extends Error {
  constructor(message, { field = null, status = 0 } = {}) {
    super(message);
    Object.assign(this, { field, status });
  }
}

export async function request(url, { headers = {}, ...options } = {}) {
  const asked = { ...options, headers: { ...headers, "Taskmill-Page": "1" } };
  const response = await fetch(url, asked).catch((failure) => {
    const isSlow = failure.name === "TimeoutError";
    throw new Problem(
      isSlow ? "No answer came in time. Redis or the dashboard is stuck." : "The dashboard can't be reached.",
    );
  });
  if (response.ok) return response;
  const { status } = response;
  if (status === 401) throw new Problem("You are signed out. Reload the page to sign in; what you have typed is kept.", { status });
  const { error, field } = await response.json().catch(() => ({}));
  if (error) throw new Problem(error, { field, status });
  throw new Problem(`The dashboard, or a proxy before it, answered with status ${status}.`);
}

export async function fetchPage(url) {
  const response = await request(url, { signal: AbortSignal.timeout(PATIENCE_MS) });
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

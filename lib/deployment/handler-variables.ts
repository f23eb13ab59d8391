// A handler reads its variables when an event comes, so running the configuration does not show them. Its code does.
// This reads esbuild's output, in which each top-level statement begins a line, and has a name that no other has.

const MODULE = /^\/\/ (?=\S)/m;
const STATEMENT = /^(?=(?:var|let|const|class|function|async function)\b)/m;
const DECLARED = /^(?:var|let|const) (\{[^=]*\}|[\w$]+)|^(?:class|(?:async )?function\*?) ([\w$]+)/;
/** Not a property, whether it is read or set. */
const NAME = /(?<![\w$]|[^.]\.)[A-Za-z_$][\w$]*(?![\w$:])/g;
const HANDLERS = /^( *).*?(\bhandlers\b(?!["/.]).*(?:\n\1 .*)*)/gm;
const READ = /\benv(?:\??\.([A-Z_][A-Z\d_]*)\b|\["(\w+)"\])|\{([^{}]*)\} = process\.env\b/g;

const sourcesIn = (functions: unknown): string[] =>
  Object.values(functions ?? {}).flatMap((each) => (typeof each === "function" ? String(each) : []));

/** The variables that a configuration's handlers name, themselves or in the user's own code that they use. */
export function handlerVariables(code: string, config: unknown): string[] {
  const { handlers, jobs } = (config ?? {}) as Record<string, unknown>;
  // A library reads many variables that nobody sets.
  const modules = code.split(MODULE).filter((module) => !/^.*node_modules/.test(module));
  const own = sourcesIn(jobs).reduce((text, job) => text.replace(job, ""), modules.join(""));
  const statements = new Map(
    own.split(STATEMENT).flatMap((statement) => {
      const [, variable, other] = DECLARED.exec(statement) ?? [];
      return ((variable ?? other)?.match(/[\w$]+/g) ?? []).map((name) => [name, statement] as const);
    }),
  );
  // The property's own text too, since a call may make the handler.
  const used = new Set([...sourcesIn(handlers), ...[...own.matchAll(HANDLERS)].map(([, , text = ""]) => text)]);
  const variables = new Set<string>();
  for (const text of used) {
    const names = new Set(text.match(NAME));
    for (const [, dotted, quoted, listed] of text.matchAll(READ)) {
      if (listed === undefined) variables.add(dotted ?? `${quoted}`);
      else for (const name of listed.match(/\b[A-Z][A-Z\d_]*\b/g) ?? []) variables.add(name);
    }
    for (const name of names) {
      const statement = statements.get(name) ?? "";
      // One such statement may take a job's variables too.
      const taken =
        /^var \{[^}]*\} = process\.env\b/.test(statement) &&
        [...statement.matchAll(/(\w+): ([\w$]+)/g)].find(([, , local]) => local === name);
      if (taken === false) used.add(statement);
      else variables.add(taken?.[1] ?? name);
    }
  }
  return [...variables];
}

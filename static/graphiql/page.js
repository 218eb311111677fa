// Starts GraphiQL, with a tab for each example.

import { withVariables } from "./variables.js";

// The page's other scripts define these.
const { GraphiQL, React, ReactDOM, graphqlWs } = /** @type {any} */ (window);

const url = new URL("/graphql", location.href).href;

/**
 * @param {import("./variables.js").Request} request
 * @param {{ headers?: Record<string, string> }} [options]
 */
async function fetcher(request, options) {
  // Each subscription gets a socket of its own, so that it has the latest cookies and headers.
  const headers = new Headers(options?.headers);
  const wsClient = graphqlWs.createClient({
    url: url.replace(/^http/, "ws"),
    connectionParams: {
      authorization: headers.get("Authorization"),
      guestToken: headers.get("Rushcart-Guest"),
    },
  });
  const send = GraphiQL.createFetcher({ url, wsClient, enableIncrementalDelivery: false });

  /** @type {import("./variables.js").Read} */
  async function read(query) {
    const { data, errors } = await send({ query }, { headers: options?.headers });
    // A guest may not list orders, which for the examples is the same as having none.
    if (errors?.[0].extensions.code === "UNAUTHENTICATED") return [];
    if (errors) throw new Error(errors[0].message);
    return Object.values(data)[0].nodes;
  }

  try {
    return await send(await withVariables(request, read), options);
  } catch (error) {
    // If this threw, GraphiQL would show a stack trace.
    return { errors: [{ message: /** @type {Error} */ (error).message }] };
  }
}

const examples = /** @type {NodeListOf<HTMLTemplateElement>} */ (
  document.querySelectorAll("template.example")
);
const defaultTabs = Array.from(examples, (example) => ({ query: example.content.textContent }));

// With half of a laptop's screen, the editor would cut off the examples' comments. GraphiQL keeps its
// width under this key, so a width that the user has chosen stays.
localStorage["graphiql:editorFlex"] ??= "1.8";

ReactDOM.createRoot(document.getElementById("graphiql")).render(
  React.createElement(GraphiQL, { fetcher, defaultTabs }),
);

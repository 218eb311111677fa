// Serves one product from a constant on 127.0.0.1, at the port that its argument names.
// It checks no caller and reads no store, so it shows what the GraphQL layer alone costs.

const fastify = require("fastify");
const mercurius = require("mercurius");

const PRODUCT = {
  sku: "SKU-0",
  name: "Product SKU-0",
  price: { amount: "10.00" },
  available: 1_000_000,
};

const schema = `
  type Money { amount: String! }
  type Product { sku: String! name: String! price: Money! available: Int! }
  type Query { product(sku: String!): Product }
`;
const resolvers = { Query: { product: (_, { sku }) => (sku === PRODUCT.sku ? PRODUCT : null) } };

// A `jit` of 1 compiles each query once it has been seen.
fastify()
  .register(mercurius, { schema, resolvers, jit: 1 })
  .listen({ host: "127.0.0.1", port: Number(process.argv[2]) });

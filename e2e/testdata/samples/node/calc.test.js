const { test } = require("node:test");
const assert = require("node:assert");
const { add } = require("./calc.js");

test("add", () => assert.equal(add(2, 3), 5));
test("zero", () => assert.equal(add(2, 0), 2));

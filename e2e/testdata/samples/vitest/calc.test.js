import { add } from "./calc.js";

test("add", () => expect(add(2, 3)).toBe(5));
test("zero", () => expect(add(2, 0)).toBe(2));

import js from "@eslint/js";

export default [
  js.configs.recommended,
  {
    // A browser loads no module from file://, so these are scripts that share one scope.
    languageOptions: { sourceType: "script", ecmaVersion: 2023 },
    rules: {
      // tsc sees all the files at once, and checks names.
      "no-undef": "off",
      "no-unused-vars": ["error", { vars: "local" }],
      strict: ["error", "global"],
      eqeqeq: "error",
      "no-var": "error",
      "prefer-const": "error",
      "no-shadow": "error",
      "no-eval": "error",
      "no-implied-eval": "error",
      "max-len": ["error", 100],
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
          property,
          message: "Users' text must stay text: build elements with h().",
        })),
      ],
    },
  },
];

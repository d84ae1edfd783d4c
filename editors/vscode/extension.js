const { LanguageClient } = require("vscode-languageclient/node");

/** @param {import("vscode").ExtensionContext} context */
exports.activate = async (context) => {
  const server = { command: "faultnet", args: ["lsp"] };
  const client = new LanguageClient("faultnet", server, { documentSelector: [{ language: "apn" }] });
  context.subscriptions.push(client);
  await client.start();
};

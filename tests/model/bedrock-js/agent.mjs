import { BedrockRuntimeClient, ConverseStreamCommand } from "@aws-sdk/client-bedrock-runtime";

const client = new BedrockRuntimeClient();
const messages = [{ role: "user", content: [{ text: process.argv[2] }] }];
try {
  const { stream } = await client.send(new ConverseStreamCommand({ modelId: "us.maker.model-v1:0", messages }));
  for await (const event of stream) process.stdout.write(event.contentBlockDelta?.delta.text ?? "");
} catch (error) {
  console.log(error.name);
}
client.destroy();

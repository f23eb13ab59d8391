import { writeFileSync } from "node:fs";
import { openApiText } from "../lib/openapi/document.js";

writeFileSync(new URL("../openapi.json", import.meta.url), openApiText());

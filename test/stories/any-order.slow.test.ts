import { describeStories, isQuick } from "./any-order.js";

describeStories((position) => !isQuick(position));

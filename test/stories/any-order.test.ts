import { describeStories, isQuick } from "./any-order.js";

describeStories(isQuick);

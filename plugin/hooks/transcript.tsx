// Draws the clearer transcript. Only the screen changes: stored messages and requests do not.
import type { EngineInterface, On } from "claude-code";
import { describeCalls, markSectionTitles } from "./format";

let isShown = false;
let isViewExpanded = false;

export function showClearTranscript($: EngineInterface, shouldShow: boolean): void {
  if (shouldShow === isShown) return;
  isShown = shouldShow;
  $.ui.invalidate("ui.render");
}

export function registerTranscript(on: On): void {
  on("ui.render", { surface: "terminal", component: "ToolGroup" }, async ($, e, next) => {
    const { calls, isActive, isExpanded, isCallsOnly } = e.props;
    if (!isShown || isActive || isExpanded) return next(e);
    const lines = describeCalls(calls, await $.session.root());
    if (lines === undefined) return next(e);

    const { Box, Text } = $.ui.resolve(e);
    const rows = lines.map(({ text, isFailure }) => <Text color={isFailure ? "error" : "inactive"}>{text}</Text>);
    // A group with a failure may also hold rows that only the host can draw, so its own line stays.
    return (
      <Box flexDirection="column">
        {isCallsOnly ? null : await next(e)}
        <Box flexDirection="column" marginTop={isCallsOnly ? 1 : 0} paddingLeft={isCallsOnly ? 2 : 4}>
          {rows}
        </Box>
      </Box>
    );
  });

  // An answer's row is not told which view it is in, but the prompt above it is.
  on("ui.render", { surface: "terminal", component: "UserMessage" }, ($, e, next) => {
    if (e.props.isExpanded !== isViewExpanded) {
      isViewExpanded = e.props.isExpanded;
      if (isShown) $.ui.invalidate("ui.render");
    }
    return next(e);
  });

  on("ui.render", { surface: "terminal", component: "AssistantMessage" }, (_$, e, next) => {
    if (!isShown || isViewExpanded) return next(e);
    return next({ ...e, props: { ...e.props, text: markSectionTitles(e.props.text) } });
  });
}

typedef int recorder_placeholder;

typedef int analysis_placeholder;

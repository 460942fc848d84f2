typedef int importers_placeholder;

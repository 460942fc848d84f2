typedef int tracefmt_placeholder;

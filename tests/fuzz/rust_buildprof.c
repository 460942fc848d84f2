/* Whatever is read as a recording of the Rust buildprof must convert to one that makes sense. */
#include "importers/input.h"
#include "tracefmt/rust/convert.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    rust_trace_sniff((struct bytes){data, size});
    g_autoptr(byte_stream) input = stream_from_memory((struct bytes){data, size}, INPUT_INFLATION);
    g_autoptr(rust_trace) trace = rust_trace_read(input, NULL);
    g_autoptr(recording) converted = trace ? rust_convert(trace, NULL, NULL) : NULL;
    g_assert_true(!trace || (converted && converted->process_count == trace->processes->len));
    return 0;
}

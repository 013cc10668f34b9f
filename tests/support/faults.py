"""Faults to plant in the Verilog of the small core."""

# By name: the module, the text to replace, and what replaces it.
FAULTS = {
    "full adder's carry ignores cin": ("fa", "generated | propagated", "generated"),
    "full adder's sum is an or": ("fa", "propagate ^ cin", "propagate | cin"),
    "half adder's carry is an or": ("ha", "a & b", "a | b"),
    "swapped carry and sum": (
        "adder_s9_s9_s10",
        ".cout(add_bit3_cout),\n    .sum(add_bit3_sum)",
        ".cout(add_bit3_sum),\n    .sum(add_bit3_cout)",
    ),
    "carry from the wrong column": ("adder_s10_s10_s11", ".cin(add_bit6_cout)", ".cin(add_bit5_cout)"),
    "sum's sign not inverted": ("adder_s10_s10_s11", "~ add_bit9_cout", "add_bit9_cout"),
    "bias not sign-extended": ("adder_s11_s5shl3_s11", ".a(a[10]),\n    .b(b[4])", ".a(a[10]),\n    .b(1'h0)"),
    "dropped Baugh-Wooley inversion": ("multiplier_4x5", "~ partial1_4", "partial1_4"),
    "partial product from the wrong bit": ("multiplier_4x5", "b[1] & a[2]", "b[1] & a[1]"),
    "only -8 times -16 is wrong": ("multiplier_4x5", "b[4] & a[3]", "b[4] & a[3] & |{a[2:0], b[3:0]}"),
    "< for <=": ("margin", "~ compare_bit10_cout", "~ compare_bit10_cout & total != (negative ? -11'd64 : 11'd64)"),
    "one unit too wide a margin": (
        "margin",
        "~ compare_bit10_cout",
        "~ compare_bit10_cout | (!negative & total == 65)",
    ),
    "one's complement in the margin": ("margin", "~ negative;", "1'h1;"),
    "one's complement in the step": ("update_feature", ".cin(subtracting)", ".cin(1'h0)"),
    "step ignores the margin": ("update_feature", "flipped_1 & stepping", "flipped_1"),
    "decay rounded the wrong way": ("update_feature", "~ weight[0]", "1'h1"),
    "bias steps the wrong way": ("update_bias", "~ subtracting", "subtracting"),
    "no saturation": ("lane_feature", "clamped = out_of_range ?", "clamped = 1'h0 ?"),
    "no upward saturation of the bias": ("lane_bias", "[8] ^ update_result[7]", "[8] & ~update_result[7]"),
    "wrong clamp value": ("lane_feature", "~ update_result[8]", "update_result[8]"),
    "overridden update sets the flag": ("lane_feature", "out_of_range & load_n", "out_of_range"),
    "one lane's overflow is lost": ("tile_2", "low_overflow | high_overflow", "low_overflow"),
    "flag is not sticky": ("", "saturated | saturating", "saturating"),
    "prediction sets the flag": ("", "lanes_overflow & learning", "lanes_overflow"),
    "update wins over load": ("lane_feature", "load ? load_value : clamped", "learning ? clamped : load_value"),
    "load wins over reset": ("lane_bias", "if (rst)", "if (rst & ~load)"),
    "index past the bias loads it": ("tile_4_bias", "high_load & in_range", "high_load"),
    "load writes two lanes": ("tile_4", "load & low_selected", "load"),
    "classifier sees the wrong bits": ("lane_feature", ".b(weights[7:3])", ".b(weights[6:2])"),
    "feature is not latched": ("lane_feature", ".a(feature)", ".a(x)"),
    "train is ignored": ("", "in_valid & train", "in_valid"),
    "learns without a sample": ("", "in_valid & train", "train"),
    "tie predicts -1": ("", "~ lanes_total[10]", "~ lanes_total[10] & |lanes_total"),
    "result a clock early": ("", "out_valid <= sample_valid;", "out_valid <= in_valid;"),
    "reset keeps the offered sample": ("", "sample_valid <= 1'h0;", "sample_valid <= in_valid;"),
    "falling clock edge": ("", "posedge clk)\n    if (rst) y_hat", "negedge clk)\n    if (rst) y_hat"),
    "asynchronous reset": (
        "",
        "@(posedge clk)\n    if (rst) out_valid",
        "@(posedge clk, posedge rst)\n    if (rst) out_valid",
    ),
}


def edit_module(folder, module, old, new):
    """Replace text in one module, named without its prefix."""
    head, marker, rest = folder.verilog.read_text().partition(f"module svm_sgd{'_' * bool(module)}{module}(")
    body, end, tail = rest.partition("endmodule")
    assert old in body
    folder.verilog.write_text(head + marker + body.replace(old, new, 1) + end + tail)

// PicoRV32, its memory, and the generated core `svm` on APB or, with AXI_LITE defined, on AXI4-Lite.
//
//   0x0000_0000  512 KiB of memory with no wait states
//   0x1000_0000  a character to print
//   0x1000_0004  a word for record.txt
//   0x1000_0008  the exit status, which ends the simulation
//   0x2000_0000  the core, whose irq is interrupt 3

module system (input clk, input rst_n, output reg done, output reg failed);
  wire trap, irq, valid, early_write, core_ready, refused;
  wire [31:0] address, wdata, early_address, early_wdata, core_rdata;
  wire [3:0] wstrb, early_wstrb;
  wire to_core = address[29], selected = valid && to_core;

  reg [31:0] memory [0:128*1024-1];
  reg [31:0] memory_rdata;
  integer record, lane;

  // A program for rv32i never uses the multiplier, so it takes the cycles of a processor without one.
  picorv32 #(
    .BARREL_SHIFTER(1), .ENABLE_FAST_MUL(1), .ENABLE_DIV(1), .ENABLE_IRQ(1), .LATCHED_IRQ(~32'h8), .STACKADDR(512 * 1024)
  ) processor (
    .clk(clk), .resetn(rst_n), .trap(trap), .irq({28'b0, irq, 3'b0}),
    .mem_valid(valid), .mem_ready(!to_core || core_ready), .mem_addr(address), .mem_wdata(wdata), .mem_wstrb(wstrb),
    .mem_rdata(to_core ? core_rdata : memory_rdata),
    .mem_la_write(early_write), .mem_la_addr(early_address), .mem_la_wdata(early_wdata), .mem_la_wstrb(early_wstrb)
  );

`ifdef AXI_LITE
  wire awvalid, awready, wvalid, wready, bvalid, bready, arvalid, arready, rvalid, rready;
  wire [1:0] bresp, rresp;
  assign refused = bvalid && bresp != 0 || rvalid && rresp != 0;

  picorv32_axi_adapter bridge (
    .clk(clk), .resetn(rst_n), .mem_valid(selected), .mem_wstrb(wstrb), .mem_ready(core_ready),
    .mem_axi_awvalid(awvalid), .mem_axi_awready(awready), .mem_axi_wvalid(wvalid), .mem_axi_wready(wready),
    .mem_axi_bvalid(bvalid), .mem_axi_bready(bready),
    .mem_axi_arvalid(arvalid), .mem_axi_arready(arready), .mem_axi_rvalid(rvalid), .mem_axi_rready(rready)
  );

  svm core (
    .clk(clk), .rst_n(rst_n), .irq(irq),
    .s_axil_awaddr(address), .s_axil_awprot(3'b0), .s_axil_awvalid(awvalid), .s_axil_awready(awready),
    .s_axil_wdata(wdata), .s_axil_wstrb(wstrb), .s_axil_wvalid(wvalid), .s_axil_wready(wready),
    .s_axil_bresp(bresp), .s_axil_bvalid(bvalid), .s_axil_bready(bready),
    .s_axil_araddr(address), .s_axil_arprot(3'b0), .s_axil_arvalid(arvalid), .s_axil_arready(arready),
    .s_axil_rdata(core_rdata), .s_axil_rresp(rresp), .s_axil_rvalid(rvalid), .s_axil_rready(rready)
  );
`else
  reg penable;
  wire pready, pslverr;
  assign core_ready = penable && pready, refused = core_ready && pslverr;
  always @(posedge clk) penable <= rst_n && selected && !core_ready;

  svm core (
    .clk(clk), .rst_n(rst_n), .irq(irq),
    .psel(selected), .penable(penable), .pwrite(|wstrb), .paddr(address), .pwdata(wdata), .pstrb(wstrb), .pprot(3'b0),
    .prdata(core_rdata), .pready(pready), .pslverr(pslverr)
  );
`endif

  initial begin
    $readmemh("program.hex", memory);
    record = $fopen("record.txt");
    {done, failed} = 0;
  end

  always @(posedge clk) if (rst_n) begin
    memory_rdata <= memory[early_address[18:2]];
    if (early_write)
      case (early_address)
        32'h1000_0000: $write("%c", early_wdata[7:0]);
        32'h1000_0004: $fdisplay(record, "%0d", $signed(early_wdata));
        32'h1000_0008: {done, failed} <= {1'b1, early_wdata != 0};
        default:
          for (lane = 0; lane < 4; lane = lane + 1)
            if (early_wstrb[lane] && early_address[31:19] == 0)
              memory[early_address[18:2]][8*lane +: 8] <= early_wdata[8*lane +: 8];
      endcase
    // PicoRV32 takes no notice of an error response, so the simulation does.
    if (trap || refused) begin
      $display("%0s at %h.", trap ? "The processor trapped" : "The core refused a transfer", address);
      {done, failed} <= 2'b11;
    end
  end

  final $fclose(record);
endmodule

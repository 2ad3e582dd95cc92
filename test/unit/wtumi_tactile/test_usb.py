from wtumi_tactile.usb import UsbAdapter, format_udev_rules

FTDI_ADAPTER = UsbAdapter(vendor_id=0x403, product_id=0x6001, serial="A50285BI", location="1-2")


def test_udev_rules_match_by_serial_number_only_if_it_is_safe():
    unsafe_adapter = UsbAdapter(vendor_id=0x10C4, product_id=0xEA60, serial='1", RUN+="x', location="1-3.1")
    rules = format_udev_rules({"A50285BI": FTDI_ADAPTER, "chest": unsafe_adapter})
    assert (
        'ATTRS{idVendor}=="0403", ATTRS{idProduct}=="6001", ATTRS{serial}=="A50285BI", SYMLINK+="wtumi/A50285BI"'
        in rules
    )
    assert 'KERNELS=="1-3.1", SYMLINK+="wtumi/chest"' in rules
    assert "RUN" not in rules


def test_udev_rules_do_not_match_by_shared_serial_number():
    assert "serial}" not in format_udev_rules({"first": FTDI_ADAPTER, "second": FTDI_ADAPTER._replace(location="1-4")})

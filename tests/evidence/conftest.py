import pytest

FILES = {
    "contracts/agency.md": "# Agency Agreement\n\n## Exclusivity\n\nOnly the agency buys paid video.\n\n"
    "Shop posters are exempt.\n\nNotice is ninety days.\n",
    "van-chuyen.md": "# Hợp đồng vận chuyển\n\nBên B được độc quyền giao hàng.\n",
    "thai.txt": "ห้ามลดราคาสินค้าเกินร้อยละยี่สิบในทุกช่องทาง\n",
    "results.csv": 'campaign,spend\nSpring,"18,000"\nAutumn,9500\n',
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A small library, and an empty cache for its index."""
    monkeypatch.setenv("COUNTERPOINT_CACHE", str(tmp_path / "cache"))
    for name, text in FILES.items():
        path = tmp_path / "library" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
    return tmp_path / "library"

import asyncio

from stretto.local.logs import Log


async def recorded(path, output):
    log, stream = Log(path), asyncio.StreamReader()
    stream.feed_data(output)
    stream.feed_eof()
    await log.record(stream)
    return log


async def text(log, **options):
    return b"".join([chunk async for chunk in log.read(**options)])


async def test_any_bytes_come_back_as_written(tmp_path):
    output = b"a b\r\n\n\xff\x00" + b"x" * 200_000 + b"\nno newline"
    assert await text(await recorded(tmp_path / "0.log", output)) == output


async def test_a_tail_may_be_empty_or_longer_than_the_log(tmp_path):
    log = await recorded(tmp_path / "0.log", b"1\n2\n3\n")
    assert [await text(log, tail=n) for n in (0, 2, 4)] == [b"", b"2\n3\n", b"1\n2\n3\n"]


async def test_a_flood_keeps_its_end_in_bounded_space(tmp_path):
    log = await recorded(tmp_path / "0.log", (b"x" * 9999 + b"\n") * 3500 + b"end\n")
    assert await text(log, tail=1) == b"end\n"
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) < 21 * 2**20
